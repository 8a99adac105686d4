"""The names of the methods, apart from their code so that the command line can list them at once."""

METHODS = ("first", "last", "similarity", "ranking-svm", "paper", "default")
