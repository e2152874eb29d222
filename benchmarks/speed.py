"""Every speed table: python benchmarks/speed.py DATA_FOLDER"""

import sys

import speed_command
import speed_models
import speed_oscillators
import speed_tasks

if __name__ == "__main__":
    for part in (speed_tasks, speed_models, speed_oscillators, speed_command):
        part.run(sys.argv[1])
