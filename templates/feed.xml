<?xml version="1.0" encoding="utf-8"?>
{% set values = {"q": given.q or none, "posts": 1 if given.posts else none} %}
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>{{ public_url("feeds.atom", **values) }}</id>
  <title type="text">{{ site.name }}{% if given.q %}: {{ given.q }}{% endif %}</title>
  <updated>{{ updated.isoformat() }}</updated>
  <link rel="self" type="application/atom+xml" href="{{ public_url('feeds.atom', **values) }}"/>
  <link rel="alternate" type="text/html" href="{{ public_url('pages.search', sort='newest', **values) }}"/>
  {% for hit, date in entries %}
  <entry>
    <id>{{ public_url("pages.thread", thread_id=hit.thread_id, _anchor=hit.post_id | anchor if given.posts else none) }}</id>
    <title type="text">{{ hit.title }}</title>
    <link rel="alternate" type="text/html" href="{{ public_url('pages.thread', **post_link(hit)) }}"/>
    <author><name>{{ hit.author | name }}</name></author>
    <updated>{{ date.isoformat() }}</updated>
    {% if hit.forum %}
    <category term="{{ hit.forum }}"/>
    {% endif %}
    <summary type="text">{{ hit.snippet }}</summary>
  </entry>
  {% endfor %}
</feed>
