#!/bin/bash
#SBATCH --job-name=index
#SBATCH --time=00:20:00
#SBATCH --mail-type=begin
#SBATCH --mail-type=end

sort -o words.sorted words.txt
