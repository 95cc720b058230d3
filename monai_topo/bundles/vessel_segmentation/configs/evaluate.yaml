imports:
  - $import functools
  - $import os
  - $import monai_topo
  - $import monai_topo.apps.bundle_support as support

bundle_root: .
ckpt_dir: $@bundle_root + '/models'
output_dir: $@bundle_root + '/eval'
dataset_dir: null # A folder with images and labels. Of the training folder, only the held-out cases are scored.
threshold: $@trained.get('threshold')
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

all_cases: $support.list_dataset(@data_dir, labels=True)
cases: $support.held_out(@all_cases) if @data_dir == @trained['data_dir'] else @all_cases
preprocessing:
  _target_: Compose
  transforms:
    - _target_: Lambda
      func: $functools.partial(support.read_vessel_case, threshold=@threshold)
    - { _target_: NormalizeIntensityd, keys: image, channel_wise: true }
dataset: { _target_: Dataset, data: "@cases", transform: "@preprocessing" }
inferer: { _target_: SlidingWindowInferer, roi_size: "@patch_size", sw_batch_size: 4, mode: gaussian }
postprocessing: { _target_: AsDiscreted, keys: pred, threshold: 0.0 }
prediction_and_label: $monai.handlers.from_engine(['pred', 'label'])
evaluator:
  _target_: SupervisedEvaluator
  device: "@device"
  val_data_loader: { _target_: DataLoader, dataset: "@dataset" }
  network: "@network"
  inferer: "@inferer"
  postprocessing: "@postprocessing"
  key_val_metric:
    cldice: { _target_: monai_topo.handlers.MeanClDice, output_transform: "@prediction_and_label" }
  additional_metrics:
    dice: { _target_: MeanDice, output_transform: "@prediction_and_label" }
    betti0_error: { _target_: monai_topo.handlers.MeanBettiError, dimension: 0, output_transform: "@prediction_and_label" }
    betti1_error: { _target_: monai_topo.handlers.MeanBettiError, dimension: 1, output_transform: "@prediction_and_label" }
  val_handlers:
    - { _target_: StatsHandler, iteration_log: false }
    - _target_: MetricsSaver
      save_dir: "@output_dir"
      metric_details: "*"
      batch_transform: "$lambda batch: [{'filename_or_obj': case['path']} for case in batch]"

initialize:
  - $@network.load_state_dict(torch.load(@ckpt_dir + '/model.pt', map_location=@device, weights_only=True))
run:
  - $@evaluator.run()
