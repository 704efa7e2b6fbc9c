"""Each operator checks one claim of a subject: it takes a finding, and gives a narrower one."""
