"""Small applications that events drive."""
