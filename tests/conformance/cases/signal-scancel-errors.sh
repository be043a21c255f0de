#!/bin/bash
# What scancel says without a job, with a bad argument, and of a job that has ended.
. "$CONFORMANCE_LIB"

says 'No job identification provided' scancel
says 'Invalid job id' scancel abc
says 'Unknown job signal' scancel -s NOSUCH 1
says 'Invalid job state specified' scancel -t NOSUCH
try scancel 9999999
batch --wrap true
try scancel "$job"
state "$job"
a=$(submit -H --wrap true) b=$(submit -H --wrap true)
try scancel "$a,$b"
state "$a"; state "$b"
