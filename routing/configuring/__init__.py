"""Creating and changing teachers, questions and policies, from a file or from the site."""
