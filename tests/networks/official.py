"""C2FViT as the paper describes it, written plainly on a state dict with the authors' names."""

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial.transform import Rotation
from torch.nn import functional as F


def random_official_weights(width=8, depth=2):
    shapes = {}
    for i, kernel in enumerate((3, 7, 15), start=1):
        shapes |= {
            f"patch_embed_{i}_xy.proj.weight": (width, 2, *[kernel] * 3),
            f"patch_embed_{i}_xy.proj.bias": (width,),
        }
        shapes |= {f"head_{i}.0.weight": (width // 2, width), f"head_{i}.2.weight": (12, width // 2)}
        if i < 3:
            shapes |= {f"squeeze_{i}.weight": (width, width, 3, 3, 3), f"squeeze_{i}.bias": (width,)}
        block = {"attn.q.weight": (width, width), "attn.kv.weight": (2 * width, width)}
        block |= {"attn.proj.weight": (width, width), "attn.proj.bias": (width,)}
        block |= {"mlp.fc1.weight": (2 * width, width), "mlp.fc1.bias": (2 * width,)}
        block |= {"mlp.fc2.weight": (width, 2 * width), "mlp.fc2.bias": (width,)}
        block |= {"mlp.dwconv.dwconv.weight": (2 * width, 1, 3, 3, 3)}
        shapes |= {f"stage_{i}.{j}.{name}": shape for j in range(depth) for name, shape in block.items()}
    return {name: 0.6 * torch.randn(shape) / np.prod(shape[1:] or 16) ** 0.5 for name, shape in shapes.items()}


def decoupled_theta(p, image):
    p, (center, shift, linear, shear) = p.double().numpy(), np.tile(np.eye(4), (4, 1, 1))
    center[:3, 3] = 2 * np.array(ndimage.center_of_mass(image[0, 0].numpy()))[::-1] / (image.shape[2] - 1) - 1
    shift[:3, 3], shear[[0, 0, 1], [1, 2, 2]] = p[:3], np.pi * p[6:9]
    linear[:3, :3] = np.diag(1 + p[9:] / 2) @ Rotation.from_euler("xyz", np.pi * p[3:6]).as_matrix()
    return torch.tensor(center @ shear @ linear @ np.linalg.inv(center) @ shift).float()[None, :3]


def official_thetas(weights, moving, fixed, direct):
    def layer(function, name, x, **options):
        return function(x, weights[f"{name}.weight"], weights.get(f"{name}.bias"), **options)

    def on_grid(name, tokens, **options):
        return layer(F.conv3d, name, tokens.T.reshape(1, -1, *grid.shape[2:]), padding=1, **options)[0].flatten(1).T

    thetas, tokens = [], None
    for i in (1, 2, 3):
        warped, target = F.avg_pool3d(moving, 8 // 2**i), F.avg_pool3d(fixed, 8 // 2**i)
        if thetas:
            warped = F.grid_sample(warped, F.affine_grid(thetas[-1], warped.shape, True), align_corners=True)
        pair = torch.cat([warped, target], 1)
        grid = F.gelu(layer(F.conv3d, f"patch_embed_{i}_xy.proj", pair, stride=2**i, padding=2**i - 1))
        tokens = grid[0].flatten(1).T + (on_grid(f"squeeze_{i - 1}", tokens) if thetas else 0)
        for name in (f"stage_{i}.0", f"stage_{i}.1"):
            queries, pairs = layer(F.linear, f"{name}.attn.q", tokens), layer(F.linear, f"{name}.attn.kv", tokens)
            heads = zip(queries.chunk(2, 1), pairs.chunk(4, 1)[:2], pairs.chunk(4, 1)[2:], strict=True)
            mixed = torch.cat([(q @ k.T / q.shape[1] ** 0.5).softmax(1) @ v for q, k, v in heads], 1)
            tokens = tokens + layer(F.linear, f"{name}.attn.proj", mixed)
            hidden = F.gelu(layer(F.linear, f"{name}.mlp.fc1", tokens))
            hidden = F.gelu(on_grid(f"{name}.mlp.dwconv.dwconv", hidden, groups=hidden.shape[1]))
            tokens = tokens + layer(F.linear, f"{name}.mlp.fc2", hidden)
        p = layer(F.linear, f"head_{i}.2", layer(F.linear, f"head_{i}.0", tokens.mean(0)).relu()).tanh()
        next_level = F.avg_pool3d(moving, max(4 // 2**i, 1))
        thetas.append(torch.eye(3, 4) + p.view(1, 3, 4) if direct else decoupled_theta(p, next_level))
    return thetas
