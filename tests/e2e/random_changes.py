"""Make seeded random changes below the current folder. The calls that fail are part of the test."""

import ctypes
import os
import random
import shutil
import sys


def change(chance):
    def path():
        return "/".join(chance.choices("abc", k=chance.choice([1, 1, 2, 2, 3])))

    def write(name, mode):
        with open(name, mode) as file:
            file.write(chance.randbytes(chance.choice([0, 10, 10, 300000])))

    def save(name):
        write("new", "wb")
        os.rename("new", name)

    def chmod(name):
        modes = [0o700, 0o755, 0o555] if os.path.isdir(name) else [0o600, 0o755, 0o444]
        os.chmod(name, chance.choice(modes))

    a, b = path(), path()
    chance.choice([
        lambda: write(a, "wb"), lambda: write(a, "ab"), lambda: write(a, "r+b"), lambda: save(a),
        lambda: os.mkdir(a), lambda: os.makedirs(a), lambda: os.rmdir(a), lambda: os.unlink(a),
        lambda: shutil.rmtree(a), lambda: os.rename(a, b), lambda: os.rename(a, b),
        lambda: os.symlink(chance.choice("abc"), a), lambda: os.link(a, b), lambda: chmod(a),
        lambda: os.truncate(a, 3),
        lambda: ctypes.CDLL(None).renameat2(-100, a.encode(), -100, b.encode(), 2),
    ])()


for seed in sys.argv[2:]:
    os.chdir(seed)
    chance = random.Random(sys.argv[1] + seed)
    for _ in range(80):
        try:
            change(chance)
        except OSError:
            pass
    os.chdir("..")
