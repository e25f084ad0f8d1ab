"""Users' data files, read into a response and a matrix of predictors."""
