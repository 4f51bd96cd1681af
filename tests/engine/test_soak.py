from soak import soak


def test_a_short_soak(tmp_path, model):
    finished, _ = soak(tmp_path, model, kills=4)
    assert finished >= 16
