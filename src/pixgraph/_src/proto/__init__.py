"""Messages with TensorFlow's field names and numbers, under a proto package of our own."""
