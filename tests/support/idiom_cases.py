"""What input programs ask about their surroundings, and the choice among distortions."""

SPLITS = ["train", "train[3:20]", "train[:50%]+test[-4:]", "train[1shard]", "all"]


def chosen(tf, flow):
    """One of three functions for each number; the second holds a choice of its own."""

    def choose(x, index, functions):
        sides = [flow.switch(x, tf.equal(index, case))[1] for case in range(len(functions))]
        return flow.merge([function(side) for function, side in zip(functions, sides)])

    def by_parity(x):
        even, odd = flow.switch(x, tf.equal(x % 2, 1))
        return flow.merge([even * 100, odd * 1000])[0]

    def twice(n):
        first, index = choose(n, n % 3, [tf.negative, by_parity, tf.square])
        return choose(first, n % 2, [tf.identity, lambda x: x + 1])[0], index

    return [(int(x), int(index)) for x, index in tf.data.Dataset.range(6).map(twice)]


def absolute(tfds, split):
    infos = {
        name: tfds.core.SplitInfo(name=name, shard_lengths=lengths, num_bytes=0)
        for name, lengths in {"train": [10, 13, 7], "test": [9]}.items()
    }
    parts = tfds.core.ReadInstruction.from_spec(split).to_absolute(infos)
    return [(part.splitname, part.from_, part.to) for part in parts]


def answers(tf):
    context = tf.distribute.InputContext(4, 1, 8)
    return (
        context.num_input_pipelines,
        context.input_pipeline_id,
        context.get_per_replica_batch_size(32),
        tf.distribute.InputContext().num_replicas_in_sync,
        tf.compat.forward_compatible(2019, 1, 1),
        int(tf.autograph.to_graph(_doubled)(tf.constant(2))),
    )


def _doubled(x):
    return 2 * x
