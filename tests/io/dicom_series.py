import itk
import numpy as np


def write_series(folder, voxels, positions, series="1.2.3.4"):
    """One file without a suffix for each (rows, columns) slice."""
    folder.mkdir(exist_ok=True)
    for index, (pixels, position) in enumerate(zip(voxels, positions, strict=True)):
        image, writer = itk.image_from_array(np.ascontiguousarray(pixels[None], np.int16)), itk.GDCMImageIO.New()
        image.SetOrigin([5.0, -7.0, float(position)])
        image["0008|0060"], image["0008|0016"] = "CT", "1.2.840.10008.5.1.4.1.1.2"
        image["0020|000d"], image["0020|000e"], image["0008|0018"] = "1.2.3", series, f"{series}.{index + 1}"
        writer.KeepOriginalUIDOn()
        itk.imwrite(image, str(folder / "slice.dcm"), imageio=writer)
        (folder / "slice.dcm").rename(folder / f"{series}-{99 - index}")
