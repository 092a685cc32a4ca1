"""The operations on solutions, which the API, the pages and the jobs call."""
