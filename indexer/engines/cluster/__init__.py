"""The engine that keeps everything in an Elasticsearch or OpenSearch cluster."""
