imports:
  - $import functools
  - $import logging
  - $import os
  - $import ignite
  - $import monai_topo
  - $import monai_topo.apps.bundle_support as support

bundle_root: .
ckpt_dir: $@bundle_root + '/models'
dataset_dir: null # A folder with images and labels. By default, generated vessels.
spatial_dims: 2 # Of the generated vessels. Your own images tell theirs.
threshold: null # For labels that are stored as greys.
network_name: unet # Or fcn.
channels: [16, 32, 64, 128] # Of the U-Net.
loss_name: cldice # Or skeleton_recall, clce or cbdice.
alpha: 0.2 # The loss is (1 - alpha) Dice + alpha centerline loss.
warm_up: 0.3 # Dice alone trains this share of the epochs, as a centerline loss can mislead an untrained network.
epochs: 20
epoch_length: 50
val_interval: 5
batch_size: 2 # Images a step, with two patches from each.
patch_side: $96 if @dims == 2 else 48
learning_rate: 0.003
num_workers: 0
seed: 0
device: $torch.device('cuda' if torch.cuda.is_available() else 'cpu')

data_dir: $os.path.realpath(str(@dataset_dir)) if @dataset_dir else support.generate_vessels(@bundle_root, @spatial_dims)
cases: $support.list_dataset(@data_dir, labels=True)
found: $support.describe_images(@cases)
dims: $len(@found['shape'])
in_channels: $@found['channels']
multiple: $2 ** (len(@channels) - 1)
patch_size: $[-(-min(size, @patch_side) // @multiple) * @multiple for size in @found['shape']]
# A rerun resumes if these are the same. The other configs read them.
settings:
  data_dir: "@data_dir"
  dims: "@dims"
  in_channels: "@in_channels"
  network_name: "@network_name"
  channels: "@channels"
  patch_size: "@patch_size"
  loss_name: "@loss_name"
  alpha: "@alpha"
  threshold: "@threshold"
  seed: "@seed"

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

centerline_losses:
  cldice: { _target_: monai_topo.losses.SoftclDiceLoss, sigmoid: true }
  skeleton_recall: { _target_: monai_topo.losses.SkeletonRecallLoss, sigmoid: true }
  clce: { _target_: monai_topo.losses.CenterlineCrossEntropyLoss, sigmoid: true }
  cbdice: { _target_: monai_topo.losses.CenterlineBoundaryDiceLoss, sigmoid: true }
centerline_loss: $@centerline_losses[@loss_name]
dice_loss: { _target_: DiceLoss, sigmoid: true, batch: true }
weight: $torch.zeros(())
loss: "$lambda logits, label: (1 - @weight) * @dice_loss(logits, label) + @weight * @centerline_loss(logits, label)"
optimizer:
  _target_: torch.optim.Adam
  params: $@network.parameters()

preprocessing:
  - _target_: Lambda
    func: $functools.partial(support.read_vessel_case, threshold=@threshold)
  - { _target_: NormalizeIntensityd, keys: image, channel_wise: true }
augmentation:
  - { _target_: SpatialPadd, keys: [image, label], spatial_size: "@patch_size" }
  - { _target_: RandSpatialCropSamplesd, keys: [image, label], roi_size: "@patch_size", num_samples: 2 }
  - { _target_: RandAxisFlipd, keys: [image, label], prob: 0.7 }
  - { _target_: EnsureTyped, keys: [image, label], track_meta: false }

train:
  dataset:
    _target_: CacheDataset
    data: $support.not_held_out(@cases)
    transform: { _target_: Compose, transforms: $@preprocessing + @augmentation }
    copy_cache: false
  dataloader:
    _target_: DataLoader
    dataset: "@train::dataset"
    batch_size: "@batch_size"
    shuffle: true
    num_workers: "@num_workers"
    persistent_workers: $@num_workers > 0
  handlers:
    - _target_: monai_topo.handlers.ResumableCheckpoint
      folder: "@ckpt_dir"
      network: "@network_def"
      optimizer: "@optimizer"
      settings: "@settings"
    - _target_: ParamSchedulerHandler
      parameter_setter: $@weight.fill_
      value_calculator: "$lambda current_step: @alpha * (current_step > @warm_up * @epochs)"
      vc_kwargs: {}
      epoch_level: true
      event: $ignite.engine.Events.EPOCH_STARTED
    - _target_: ParamSchedulerHandler
      parameter_setter: "$lambda rate: @optimizer.param_groups[0].update(lr=rate)"
      value_calculator: "$lambda current_step: @learning_rate * min(1, 2 - 2 * (current_step - 1) / @epochs)"
      vc_kwargs: {}
      epoch_level: true
      event: $ignite.engine.Events.EPOCH_STARTED
    - { _target_: ValidationHandler, validator: "@validate::evaluator", interval: "@val_interval" }
    - _target_: StatsHandler
      tag_name: loss
      output_transform: "$lambda output: output['loss']"
      iteration_log: "$lambda engine, iteration: iteration % @epoch_length == 0"
  trainer:
    _target_: SupervisedTrainer
    device: "@device"
    max_epochs: "@epochs"
    epoch_length: "@epoch_length"
    train_data_loader: "@train::dataloader"
    network: "@network"
    loss_function: "@loss"
    optimizer: "@optimizer"
    train_handlers: "@train::handlers"
    decollate: false

validate:
  dataset:
    _target_: CacheDataset
    data: $support.held_out(@cases)
    transform: { _target_: Compose, transforms: "@preprocessing" }
  evaluator:
    _target_: SupervisedEvaluator
    device: "@device"
    val_data_loader: { _target_: DataLoader, dataset: "@validate::dataset" }
    network: "@network_def"
    inferer: { _target_: SlidingWindowInferer, roi_size: "@patch_size", sw_batch_size: 4, mode: gaussian }
    postprocessing: { _target_: AsDiscreted, keys: pred, threshold: 0.0 }
    key_val_metric:
      cldice: { _target_: monai_topo.handlers.MeanClDice, output_transform: "@prediction_and_label" }
    additional_metrics:
      dice: { _target_: MeanDice, output_transform: "@prediction_and_label" }
    val_handlers:
      - { _target_: StatsHandler, iteration_log: false }
prediction_and_label: $monai.handlers.from_engine(['pred', 'label'])

initialize:
  - $monai.utils.set_determinism(@seed)
run:
  - $@train::trainer.run()
