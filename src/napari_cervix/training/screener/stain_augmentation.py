"""Augmentation that simulates another laboratory's preparation, stain and scanner."""

import cv2
import numpy as np

from napari_cervix.imaging.color import compute_optical_density

DEBRIS_PROBABILITY = 0.35
LEUKOCYTE_PROBABILITY = 0.2
REFOCUS_PROBABILITY = 0.6
JPEG_PROBABILITY = 0.4
TEXTURE_SIZE_PX = 320
TEXTURE_COUNT = 24
DEBRIS_GRAIN_SIZES_PX = (2, 4, 8, 16, 32)
LEUKOCYTE_CLUSTER_COUNT = 14
HEMATOXYLIN_DENSITY = np.array([0.95, 1.15, 0.65], np.float32)
_DENSITY_LOOKUP_TABLE = compute_optical_density(np.arange(256, dtype=np.float32), 1, 256)


class StainAugmenter:
    """Adds debris and leukocytes to a crop, changes its stain, and degrades it as a scanner does."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._debris_textures = [_generate_debris_texture(rng) for _ in range(TEXTURE_COUNT)]
        self._leukocyte_textures = [_generate_leukocyte_texture(rng) for _ in range(TEXTURE_COUNT)]

    def augment_image(self, rgb: np.ndarray, protection_mask: np.ndarray) -> np.ndarray:
        """Return a randomly altered copy of the square uint8 image ``rgb``.

        ``protection_mask`` is 1 over abnormal nuclei, which debris must not hide, and falls to 0 away from them.
        """
        density = cv2.LUT(rgb, _DENSITY_LOOKUP_TABLE)
        if self._rng.random() < DEBRIS_PROBABILITY:
            density += self._sample_overlay(self._debris_textures, protection_mask)
        if self._rng.random() < LEUKOCYTE_PROBABILITY:
            density += self._sample_overlay(self._leukocyte_textures, protection_mask)
        return self._simulate_scanner(self._perturb_stain(density))

    def _sample_overlay(self, textures: list[np.ndarray], protection_mask: np.ndarray) -> np.ndarray:
        """Return the RGB optical density of a random window of one of ``textures``."""
        size_px = len(protection_mask)
        y, x = self._rng.integers(TEXTURE_SIZE_PX - size_px, size=2)
        texture = textures[self._rng.integers(TEXTURE_COUNT)]
        overlay = texture[y : y + size_px, x : x + size_px] * (1 - protection_mask)
        return overlay[..., None] * (HEMATOXYLIN_DENSITY * self._rng.uniform(0.7, 1.3, 3).astype(np.float32))

    def _perturb_stain(self, density: np.ndarray) -> np.ndarray:
        """Return float RGB from ``density``. Stains add in optical density, so mixing there leaves the background."""
        rng = self._rng
        strength = rng.uniform(0.1, 0.9)
        gray_projection = np.full((3, 3), 1 / 3)
        hue_rotation, _ = cv2.Rodrigues(np.full(3, strength * rng.normal(0, 0.4)))
        saturation = np.exp(strength * rng.uniform(-1, 0.4))
        crosstalk = strength * rng.normal(0, 0.06, (3, 3))
        mixing_matrix = gray_projection + saturation * (hue_rotation - gray_projection) + crosstalk
        mixing_matrix *= np.exp(strength * (rng.uniform(-0.7, 0.5) + rng.uniform(-0.3, 0.3, (3, 1))))
        haze = strength * (rng.uniform(-0.04, 0.22) + rng.uniform(-0.05, 0.05, (3, 1)))
        transmittance = cv2.exp(cv2.transform(density, -np.hstack([mixing_matrix, haze])))
        glare = strength * rng.uniform(-0.04, 0.16)
        return transmittance * np.float32(256 * (1 - glare)) + np.float32(256 * glare - 1)

    def _simulate_scanner(self, intensity: np.ndarray) -> np.ndarray:
        """Return the float RGB ``intensity`` as uint8, sometimes blurred or sharpened and JPEG-compressed."""
        rng = self._rng
        if rng.random() < REFOCUS_PROBABILITY:
            sharpness = rng.uniform(0, 1.4)
            blurred = cv2.GaussianBlur(intensity, (0, 0), rng.uniform(0.5, 1.3))
            intensity = cv2.addWeighted(intensity, sharpness, blurred, 1 - sharpness, 0)
        rgb = intensity.clip(0, 255).astype(np.uint8)
        if rng.random() < JPEG_PROBABILITY:
            return _simulate_jpeg(rgb, quality=int(rng.integers(60, 96)))
        return rgb


def _simulate_jpeg(rgb: np.ndarray, quality: int) -> np.ndarray:
    parameters = [cv2.IMWRITE_JPEG_QUALITY, quality]
    parameters += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    _, encoded = cv2.imencode(".jpg", rgb, parameters)
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))


def _generate_noise(rng: np.random.Generator, grain_size_px: float) -> np.ndarray:
    coarse_size = round(TEXTURE_SIZE_PX / grain_size_px)
    coarse_noise = rng.standard_normal((coarse_size, coarse_size), np.float32)
    return cv2.resize(coarse_noise, (TEXTURE_SIZE_PX, TEXTURE_SIZE_PX), interpolation=cv2.INTER_CUBIC)


def _generate_debris_texture(rng: np.random.Generator) -> np.ndarray:
    """Return the optical density of irregular granular deposits, such as mucus and lysed blood."""
    fractal_noise = sum(_generate_noise(rng, size) * size ** rng.uniform(0.5, 0.9) for size in DEBRIS_GRAIN_SIZES_PX)
    deposits = (fractal_noise / np.std(fractal_noise) - rng.uniform(0, 1.3)).clip(0) ** 0.7
    granularity = (1 + 0.25 * _generate_noise(rng, 2)).clip(0)
    return (deposits * granularity * rng.uniform(0.4, 1.4)).astype(np.float32)


def _generate_leukocyte_texture(rng: np.random.Generator) -> np.ndarray:
    """Return the optical density of small, dark, lobed nuclei, some of them in clusters."""
    supersampled = np.zeros((2 * TEXTURE_SIZE_PX, 2 * TEXTURE_SIZE_PX), np.float32)
    cell_count = rng.integers(60, 500)
    cluster_centers = rng.uniform(0, len(supersampled), (LEUKOCYTE_CLUSTER_COUNT, 2))
    assigned_centers = rng.choice(cluster_centers, cell_count)
    offsets = rng.normal(0, 1, (cell_count, 2)) * rng.choice([22, 150], (cell_count, 1))
    for center in assigned_centers + offsets:
        density = rng.uniform(0.8, 2.0)
        lobe_count = rng.integers(2, 5)
        for x, y in (center + rng.normal(0, 2.6, (lobe_count, 2))).astype(int).tolist():
            cv2.circle(supersampled, (x, y), int(rng.integers(3, 6)), density, cv2.FILLED)
    nuclei = cv2.resize(supersampled, (TEXTURE_SIZE_PX, TEXTURE_SIZE_PX), interpolation=cv2.INTER_AREA)
    nuclei = cv2.GaussianBlur(nuclei, (0, 0), 0.6)
    cytoplasm = rng.uniform(0, 0.4) * cv2.GaussianBlur(nuclei, (0, 0), 2.5)
    return nuclei + cytoplasm
