import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from feedline.pipeline.sources._locating import locate
from feedline.pipeline.sources.block_cache import Located


@given(sizes=st.lists(st.integers(0, 5), min_size=1).filter(any), data=st.data())
def test_positions_are_found_in_their_blocks(sizes, data):
    edges, blocks = np.cumsum([0, *sizes]), np.arange(len(sizes)).repeat(sizes)
    positions = np.array(data.draw(st.lists(st.integers(0, sum(sizes) - 1))), np.int64)
    located = Located(*locate(edges, positions))
    even = located.within(located.blocks % 2 == 0)
    for found, own in (located, positions), (even, positions[blocks[positions] % 2 == 0]):
        assert found.blocks[found.owners].tolist() == blocks[own].tolist()
        assert found.rows.tolist() == (own - edges[blocks[own]]).tolist()
        assert found.counts.tolist() == np.bincount(blocks[own])[found.blocks].tolist()
