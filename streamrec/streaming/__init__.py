"""Kafka and Faust: the app, the batch source, topics and the producer.

It may import `monitoring` and all below it.
"""
