import pytest
import torch
from torch.testing import assert_close

from dvg_model.attention import BLOCK, attend_causally


def test_dropout_removes_its_share_of_the_weights_and_changes_nothing_else():
    torch.manual_seed(0)
    tokens = 2 * BLOCK + 7
    query, key = torch.randn(2, 1, 2, tokens, 8)
    value = torch.eye(tokens).expand(1, 2, -1, -1)  # so that the result is the weights themselves
    whole, thinned = (attend_causally(query, key, value, share) for share in (0, 0.1))
    kept = thinned > 0
    assert not kept.triu(1).any()
    assert 1 - kept.sum() / (whole > 0).sum() == pytest.approx(0.1, abs=0.005)
    assert_close(thinned * 0.9, whole * kept)
