"""Django REST framework base classes that the APIs of all apps share."""
