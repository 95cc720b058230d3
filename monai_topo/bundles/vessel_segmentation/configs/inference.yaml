imports:
  - $import functools
  - $import os
  - $import monai_topo
  - $import monai_topo.apps.bundle_support as support

bundle_root: .
ckpt_dir: $@bundle_root + '/models'
output_dir: $@bundle_root + '/predictions'
dataset_dir: null # A folder of images, or one with the folder images. By default, the training folder.
overwrite: false
device: $torch.device('cuda' if torch.cuda.is_available() else 'cpu')

# What training saved.
trained: $monai_topo.handlers.trained_settings(@ckpt_dir)
dims: $@trained.get('dims', 2)
in_channels: $@trained.get('in_channels', 1)
network_name: $@trained.get('network_name', 'unet')
channels: $@trained.get('channels', [16, 32, 64, 128])
patch_size: $@trained['patch_size']
data_dir: $os.path.realpath(str(@dataset_dir)) if @dataset_dir else @trained['data_dir']

networks:
  unet:
    _target_: UNet
    spatial_dims: "@dims"
    in_channels: "@in_channels"
    out_channels: 1
    channels: "@channels"
    strides: $[2] * (len(@channels) - 1)
    num_res_units: 2
    norm: batch
  fcn:
    _target_: monai_topo.networks.VesselFCN
    spatial_dims: "@dims"
    in_channels: "@in_channels"
    out_channels: 1
    norm: batch
network_def: $@networks[@network_name]
network: $@network_def.to(@device)

cases: $support.list_dataset(@data_dir, labels=False)
preprocessing:
  _target_: Compose
  transforms:
    - _target_: Lambda
      func: $support.read_vessel_case
    - { _target_: NormalizeIntensityd, keys: image, channel_wise: true }
dataset: { _target_: Dataset, data: "@cases", transform: "@preprocessing" }
inferer: { _target_: SlidingWindowInferer, roi_size: "@patch_size", sw_batch_size: 4, mode: gaussian }
postprocessing:
  _target_: Compose
  transforms:
    - { _target_: AsDiscreted, keys: pred, threshold: 0.0 }
    - $functools.partial(support.save_vessel_prediction, dataset=@data_dir, out=@output_dir, overwrite=@overwrite)
evaluator:
  _target_: SupervisedEvaluator
  device: "@device"
  val_data_loader: { _target_: DataLoader, dataset: "@dataset" }
  network: "@network"
  inferer: "@inferer"
  postprocessing: "@postprocessing"

initialize:
  - $@network.load_state_dict(torch.load(@ckpt_dir + '/model.pt', map_location=@device, weights_only=True))
run:
  - $@evaluator.run()
