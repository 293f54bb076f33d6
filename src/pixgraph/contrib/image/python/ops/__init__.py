"""The inner path of `tf.contrib.image`."""
