# Elasticsearch, a web server that has no archive, and a container for commands. See docs/deployment.md.
name: threadseek

x-threadseek: &threadseek
  build: .
  init: true
  environment:
    THREADSEEK_ELASTICSEARCH_URL: http://elasticsearch:9200
    THREADSEEK_ELASTICSEARCH_USERNAME: elastic
    THREADSEEK_ELASTICSEARCH_PASSWORD: ${ELASTIC_PASSWORD:?choose a password of six or more characters}
    THREADSEEK_SIGN_IN_OWNER_PASSWORD: ${OWNER_PASSWORD:-}
    THREADSEEK_SIGN_IN_MEMBERS_PASSWORD: ${MEMBERS_PASSWORD:-}
  depends_on:
    elasticsearch:
      condition: service_healthy

services:
  # No port is published: only the containers below can reach it.
  elasticsearch:
    image: elasticsearch:9.1.5
    restart: unless-stopped
    environment:
      discovery.type: single-node
      xpack.security.enabled: "true"
      xpack.security.http.ssl.enabled: "false"
      ELASTIC_PASSWORD: ${ELASTIC_PASSWORD}
      ES_JAVA_OPTS: -Xms2g -Xmx2g
    volumes:
      - indices:/usr/share/elasticsearch/data
    healthcheck:
      test: curl --fail --silent --user "elastic:$$ELASTIC_PASSWORD" localhost:9200/_cluster/health
      interval: 5s
      retries: 60

  site:
    <<: *threadseek
    restart: unless-stopped
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - site:/data # the log of searches, and the key that signs cookies
      - compiled:/cache # compiled loops, and the encoder's download
    healthcheck:
      test: >-
        python -c "import httpx, os; httpx.get('http://127.0.0.1:8000/healthz',
        auth=('', os.environ['THREADSEEK_SIGN_IN_MEMBERS_PASSWORD'])).raise_for_status()"
      start_period: 2m

  # docker compose run --rm threadseek import /sources/FILE
  threadseek:
    <<: *threadseek
    profiles: [commands]
    command: status
    volumes:
      - archive:/data
      - compiled:/cache
      - ${SOURCES:-.}:/sources:ro

volumes:
  site:
  archive:
  compiled:
  indices:
