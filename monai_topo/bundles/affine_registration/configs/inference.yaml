imports:
  - $import os
  - $import monai_topo
  - $import monai_topo.apps.bundle_support as support

bundle_root: .
ckpt_dir: $@bundle_root + '/models'
output_dir: $@bundle_root + '/registered'
dataset_dir: null # A folder with images, and perhaps labels to carry along. By default, the training folder.
template: $@trained['template'] # The fixed image. Without one, the first of the images.
overwrite: false
refine: false # Whether the optimiser goes on from the network's estimate.
device: $torch.device('cuda' if torch.cuda.is_available() else 'cpu')

# What training saved.
trained: $monai_topo.handlers.trained_settings(@ckpt_dir)
dims: $@trained.get('dims', 3)
img_size: $@trained.get('img_size', 32)
embed_dim: $@trained.get('embed_dim', 48)
depth: $@trained.get('depth', 1)
transform: $@trained.get('transform', 'affine')
field_of_view: $@trained['field_of_view']
center_of_mass: $@trained['center_of_mass']
data_dir: $os.path.realpath(str(@dataset_dir)) if @dataset_dir else @trained['data_dir']

network_def:
  _target_: monai_topo.networks.C2FViTAffine
  spatial_dims: "@dims"
  img_size: "@img_size"
  embed_dim: "@embed_dim"
  depth: "@depth"
  transform: "@transform"
network: $@network_def.to(@device)
expected_input:
  _target_: monai_topo.networks.ExpectedInput
  orientation: RAS
  spacing: $@field_of_view / @img_size
  field_of_view: "@field_of_view"
  centered: "@center_of_mass"

initialize:
  - $@network.eval().load_state_dict(torch.load(@ckpt_dir + '/model.pt', map_location=@device, weights_only=True))
  - $setattr(@network, 'expected_input', @expected_input)
run:
  - $support.register_dataset(@network, @data_dir, @template, @refine, @output_dir, @overwrite)
