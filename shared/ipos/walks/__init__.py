"""From a video and its labels to where the mapper walked: motion, then joins, then one set of charts."""
