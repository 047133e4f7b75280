"""Kafka and Faust: topics, the batch source, the agents and the producer."""
