"""`watch`: a page that follows a recipe while it is edited, and a model that keeps up with it."""
