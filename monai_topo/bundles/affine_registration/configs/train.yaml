imports:
  - $import logging
  - $import os
  - $import ignite
  - $import monai_topo
  - $import monai_topo.apps.bundle_support as support

bundle_root: .
ckpt_dir: $@bundle_root + '/models'
dataset_dir: null # A folder with images, and perhaps labels. By default, generated heads.
spatial_dims: 3 # Of the generated heads. Your own images tell theirs.
template: null # A file, or mni152, to register every image to. By default, images are registered to each other.
template_labels: null
semi_supervised: false # Whether to add label_weight times the Dice loss of the labels.
label_weight: 0.5
center_of_mass: true # Whether to bring the centres of mass together first, or else the middles of the scans.
transform: affine # Or rigid.
# A size for a CPU. The paper's is 128, 256 and 4, with a learning rate of 0.0001 and a batch of 1.
img_size: 32
embed_dim: 48
depth: 1
field_of_view: $@found['extent'] # The side of the cube that the network sees, in millimetres.
epochs: 20
epoch_length: 50
val_interval: 5
batch_size: 4
learning_rate: 0.001
num_workers: 0
seed: 0
device: $torch.device('cuda' if torch.cuda.is_available() else 'cpu')

data_dir: $os.path.realpath(str(@dataset_dir)) if @dataset_dir else support.generate_heads(@bundle_root, @spatial_dims)
cases: $support.list_dataset(@data_dir, labels=bool(@semi_supervised))
found: $support.describe_images(@cases)
dims: $len(@found['shape'])
fixed: "$@template and {'image': @template, 'label': @template_labels}"
least_cases: $1 if @template else 2
# A rerun resumes if these are the same. The other configs read them.
settings:
  data_dir: "@data_dir"
  dims: "@dims"
  template: "@template"
  template_labels: "@template_labels"
  semi_supervised: "@semi_supervised"
  label_weight: "@label_weight"
  center_of_mass: "@center_of_mass"
  transform: "@transform"
  img_size: "@img_size"
  embed_dim: "@embed_dim"
  depth: "@depth"
  field_of_view: "@field_of_view"
  seed: "@seed"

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
loss:
  _target_: monai_topo.losses.RegistrationLoss
  spatial_dims: "@dims"
  label_weight: "@label_weight"
  kernel_size: $7 if @img_size > 64 else 5
optimizer:
  _target_: torch.optim.Adam
  params: $@network.parameters()

augmentation:
  - _target_: RandAffined
    keys: [moving, moving_label]
    mode: [bilinear, nearest]
    allow_missing_keys: true
    prob: 0.9
    rotate_range: $[0.15] * (2 * @dims - 3)
    scale_range: $[0.08] * @dims
    translate_range: $[0.02 * @img_size] * @dims
    padding_mode: zeros
joining:
  - { _target_: EnsureTyped, keys: moving, track_meta: false }
  - { _target_: ConcatItemsd, keys: [moving, fixed], name: image }
  - { _target_: ConcatItemsd, keys: [moving, fixed, moving_label, fixed_label], name: label, allow_missing_keys: true }
  - { _target_: SelectItemsd, keys: [image, label] }

train:
  dataset:
    _target_: Dataset
    data: $support.ScanPairs(support.not_held_out(@cases, @least_cases), @fixed, @network_def, @semi_supervised)
    transform: { _target_: Compose, transforms: $@augmentation + @joining }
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
    _target_: Dataset
    data: $support.ScanPairs(support.held_out(@cases, @least_cases), @fixed, @network_def, @semi_supervised)
    transform: { _target_: Compose, transforms: "@joining" }
  evaluator:
    _target_: SupervisedEvaluator
    device: "@device"
    val_data_loader: { _target_: DataLoader, dataset: "@validate::dataset" }
    epoch_length: $min(len(@validate::dataset), 200)
    network: "@network_def"
    decollate: false
    key_val_metric:
      loss:
        _target_: IgniteMetricHandler
        loss_fn: "@loss"
        output_transform: "$lambda output: ([output['pred'][0]], [output['label'][0]])"
    metric_cmp_fn: "$lambda current, best: best == -1 or current < best"
    val_handlers:
      - { _target_: StatsHandler, iteration_log: false }

initialize:
  - $monai.utils.set_determinism(@seed)
run:
  - $setattr(@network_def, 'expected_input', @expected_input)
  - $@train::trainer.run()
