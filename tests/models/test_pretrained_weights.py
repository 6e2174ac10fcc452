import errno
import ssl
from unittest.mock import Mock

import pytest
import safetensors.torch
import torch
from huggingface_hub.errors import LocalEntryNotFoundError

from napari_cervix.errors import CervixError
from napari_cervix.models.networks.pretrained import create_timm_network

NETWORK = "test_resnet.r160_in1k"
REVISION = "0" * 40


@pytest.fixture
def hub_download(tmp_path, monkeypatch):
    """A mock of the hub's download function, beside an empty cache."""
    download = Mock(side_effect=ConnectionError("the hub was contacted"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("timm.models._hub.hf_hub_download", download)
    return download


@pytest.fixture
def cached_weights_path(tmp_path):
    repository = tmp_path / f"models--timm--{NETWORK}"
    (repository / "snapshots" / REVISION).mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(REVISION)
    return repository / "snapshots" / REVISION / "model.safetensors"


def test_cached_weights_load_without_a_request(hub_download, cached_weights_path):
    expected_weights = create_timm_network(NETWORK, False).state_dict()
    safetensors.torch.save_file(expected_weights, cached_weights_path)
    torch.testing.assert_close(create_timm_network(NETWORK, True).state_dict(), expected_weights, rtol=0, atol=0)
    hub_download.assert_not_called()


def test_corrupt_cached_weights_are_named(hub_download, cached_weights_path):
    cached_weights_path.write_bytes(b"truncated")
    with pytest.raises(CervixError, match=f"delete {cached_weights_path}"):
        create_timm_network(NETWORK, True)


@pytest.mark.parametrize(
    "cause",
    [
        OSError(errno.ENOSPC, "No space left on device"),
        ssl.SSLCertVerificationError(1, "certificate verify failed"),
        OverflowError("timeout doesn't fit into C timeval"),
    ],
)
def test_failed_download_reports_its_root_cause(hub_download, cause):
    hub_download.side_effect = LocalEntryNotFoundError("Make sure your Internet connection is on.")
    hub_download.side_effect.__cause__ = cause
    with pytest.raises(CervixError) as raised:
        create_timm_network(NETWORK, True)
    assert str(cause) in str(raised.value)
    assert "internet" not in str(raised.value).lower()
