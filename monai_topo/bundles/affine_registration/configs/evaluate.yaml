imports:
  - $import os
  - $import monai_topo
  - $import monai_topo.apps.bundle_support as support

bundle_root: .
ckpt_dir: $@bundle_root + '/models'
output_dir: $@bundle_root + '/eval'
dataset_dir: null # A folder with images, and perhaps labels. Of the training folder, only the held-out cases are scored.
template: $@trained['template']
template_labels: $@trained['template_labels'] if @template == @trained['template'] else None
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

fixed: "$@template and {'image': @template, 'label': @template_labels}"
all_cases: $support.list_dataset(@data_dir)
cases: $support.held_out(@all_cases, 1 if @trained['template'] else 2) if @data_dir == @trained['data_dir'] else @all_cases

initialize:
  - $@network.eval().load_state_dict(torch.load(@ckpt_dir + '/model.pt', map_location=@device, weights_only=True))
  - $setattr(@network, 'expected_input', @expected_input)
run:
  - $print(support.score_network(@network, @cases, @fixed, @refine, @output_dir))
