"""The stages, each a node that serves both an indexed input and a stream.

A method's stage is in the file of its name, or in that of its family:

    batch.py                 padded_batch, ragged_batch
    filter.py                take_while, unique
    interleave.py            flat_map
    map.py                   numpy_map, random_map
    sample_from_datasets.py  choose_from_datasets
    scan.py                  reduce
    unbatch.py               rebatch
    whole_dataset.py         cardinality, get_single_element
    with_options.py          options
    zip.py                   enumerate
"""
