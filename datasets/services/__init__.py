"""The operations on datasets that the API, the admin, the commands and the jobs share."""
