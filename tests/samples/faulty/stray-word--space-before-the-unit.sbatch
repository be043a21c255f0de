#!/bin/bash
#SBATCH -t5 --mem=32 GB
./solve
