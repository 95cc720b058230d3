# Goes after train.yaml, under torchrun: one process for each GPU or, without any, several on the CPU.
device: "$torch.device(f\"cuda:{os.environ['LOCAL_RANK']}\" if torch.cuda.is_available() else 'cpu')"
network:
  _target_: torch.nn.parallel.DistributedDataParallel
  module: $@network_def.to(@device)
train::dataloader::shuffle: false
train::dataloader::sampler:
  _target_: DistributedSampler
  dataset: "@train::dataset"
initialize:
  - $torch.cuda.is_available() and torch.cuda.set_device(@device)
  - $torch.distributed.init_process_group('nccl' if torch.cuda.is_available() else 'gloo')
  - $monai.utils.set_determinism(@seed + torch.distributed.get_rank())
  - $torch.distributed.get_rank() and logging.disable(logging.INFO)
finalize:
  - $torch.distributed.destroy_process_group()
