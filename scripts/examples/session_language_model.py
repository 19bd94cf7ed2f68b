"""Trains a small LSTM language model in a session, fed by the PTB producer.

    python scripts/examples/session_language_model.py FOLDER

FOLDER holds ptb.train.txt and ptb.valid.txt. The model is compared with a unigram model, which
knows only how often each word occurs, on the same validation words.
"""

import argparse
from pathlib import Path

import numpy as np

from feedline.compat import tf1 as tf
from feedline.pipeline import Vocabulary, ptb_dataset, ptb_producer

BATCH_SIZE, NUM_STEPS, UNITS = 20, 20, 64


class Model:
    """Predicts each next word of `ids`, and carries its state from one run to the next."""

    def __init__(self, ids: np.ndarray, log_frequencies: np.ndarray) -> None:
        x, y = ptb_producer(ids, BATCH_SIZE, NUM_STEPS)
        words = len(log_frequencies)
        embedding = tf.get_variable("embedding", [words, UNITS])
        recurrent = tf.get_variable("recurrent", [2 * UNITS, 4 * UNITS])
        readout = tf.get_variable("readout", [UNITS, words])
        bias = tf.get_variable("bias", initializer=log_frequencies)

        state = tf.Variable(tf.zeros([2, BATCH_SIZE, UNITS]), trainable=False)
        cell, output = tf.unstack(state)
        outputs = []
        for word in tf.unstack(tf.nn.embedding_lookup(embedding, x), axis=1):
            new, write, keep, read = tf.split(tf.concat([word, output], 1) @ recurrent, 4, 1)
            cell = tf.sigmoid(keep + 1) * cell + tf.sigmoid(write) * tf.tanh(new)
            output = tf.sigmoid(read) * tf.tanh(cell)
            outputs.append(output)

        logits = tf.reshape(tf.stack(outputs, 1), [-1, UNITS]) @ readout + bias
        labels = tf.reshape(y, [-1])
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
        with tf.control_dependencies([state.assign(tf.stack([cell, output]))]):
            self.loss = tf.reduce_mean(losses)


def main(folder: Path, steps: int) -> None:
    texts = [(folder / f"ptb.{split}.txt").read_bytes() for split in ("train", "valid")]
    vocabulary = Vocabulary.from_text(texts[0])
    train_ids, valid_ids = map(vocabulary.encode, texts)
    log_frequencies = np.log(np.bincount(train_ids) / len(train_ids), dtype=np.float32)

    tf.set_random_seed(0)
    with tf.variable_scope("model", initializer=tf.random_uniform_initializer(-0.1, 0.1)):
        train = Model(train_ids, log_frequencies)
        tf.get_variable_scope().reuse_variables()
        valid = Model(valid_ids, log_frequencies)
    variables = tf.trainable_variables()
    gradients, _ = tf.clip_by_global_norm(tf.gradients(train.loss, variables), 1.0)
    update = tf.train.AdamOptimizer(0.01).apply_gradients(zip(gradients, variables))

    valid_windows = ptb_dataset(valid_ids, BATCH_SIZE, NUM_STEPS)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for step in range(1, steps + 1):
            loss, _ = session.run([train.loss, update])
            if step % 50 == 0:
                print(f"step {step}: perplexity {np.exp(loss):.0f} on this batch", flush=True)
        losses = [session.run(valid.loss) for _ in range(len(valid_windows))]

    unigram_losses = [-log_frequencies[y].mean() for _, y in valid_windows.as_numpy_iterator()]
    print(f"validation perplexity of the unigram model: {np.exp(np.mean(unigram_losses)):.1f}")
    print(f"validation perplexity of the LSTM: {np.exp(np.mean(losses)):.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=300)
    main(**vars(parser.parse_args()))
