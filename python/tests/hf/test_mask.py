"""Idefics3's mask is cheap, yet behaves as an ordinary array."""

import gc
from pathlib import Path

import pytest

from hf.cases import assert_same, picture, stock_and_ours

# Tiles that are not whole pages of memory, and a first sample that needs more than one mapping.
SETTINGS = {"size": {"longest_edge": 4 * 501}, "max_image_size": {"longest_edge": 501}, "resample": 0}
BATCH = [[picture(40, 40)], [], [picture(10, 40)]]


@pytest.fixture(scope="module")
def expected():
    return stock_and_ours("Idefics3", SETTINGS)[0](BATCH, return_tensors="pt").pixel_attention_mask


def our_mask(device):
    return stock_and_ours("Idefics3", SETTINGS, device=device)[1](BATCH, return_tensors="pt").pixel_attention_mask


def test_a_write_changes_one_element_of_one_mask(expected, device):
    mask, other = our_mask(device), our_mask(device)
    assert mask.is_contiguous()
    assert mask.device.type == device
    mask[0, 3, 5, 7] = 0
    assert (mask.cpu() != expected).sum() == 1
    assert_same(other, expected)
    assert_same(our_mask(device), expected)


def test_it_takes_no_memory_until_it_is_read_and_is_unmapped_when_freed():
    def resident_kib():
        mappings = Path("/proc/self/smaps").read_text().split("tilefeed-ones")[1:]
        return [int(mapping.split("Rss:")[1].split()[0]) for mapping in mappings]

    gc.collect()
    mask = our_mask("cpu")
    assert resident_kib() == [0, 0, 0]
    del mask
    gc.collect()
    assert resident_kib() == []


@pytest.mark.torch_cuda
def test_it_can_be_pinned_and_uploaded(expected):
    assert_same(our_mask("cpu").pin_memory(), expected)
    assert_same(our_mask("cpu").cuda(), expected)
