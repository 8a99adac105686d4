<?xml version="1.0" encoding="utf-8"?>
<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
  {# The specification allows 16 characters here. #}
  <ShortName>{{ site.name[:16] | trim }}</ShortName>
  <Description>Search {{ site.name }}</Description>
  <InputEncoding>UTF-8</InputEncoding>
  <Image>{{ public_url("logo") }}</Image>
  <Url type="text/html" template="{{ public_url('pages.search') }}?q={searchTerms}"/>
  <Url type="application/atom+xml" template="{{ public_url('feeds.atom') }}?q={searchTerms}"/>
  <Url type="application/x-suggestions+json" template="{{ public_url('feeds.suggestions') }}?q={searchTerms}"/>
  <Url type="application/opensearchdescription+xml" rel="self" template="{{ public_url('feeds.opensearch') }}"/>
</OpenSearchDescription>
