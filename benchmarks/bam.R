# Fit mgcv's bam for accuracy.py: Rscript bam.R FOLDER FORMULA FAMILY THREADS
# FOLDER holds train.csv and test.csv. This adds predictions.txt, and prints the fit's seconds.

suppressPackageStartupMessages(library(mgcv))
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
train <- read.csv("train.csv", stringsAsFactors = TRUE)
test <- read.csv("test.csv", stringsAsFactors = TRUE)

seconds <- system.time(
  model <- bam(
    as.formula(arguments[2]), family = arguments[3], data = train,
    method = "fREML", discrete = TRUE, nthreads = as.integer(arguments[4])
  )
)[["elapsed"]]
write(predict(model, test, type = "response", discrete = FALSE), "predictions.txt", ncolumns = 1)
cat(seconds)
