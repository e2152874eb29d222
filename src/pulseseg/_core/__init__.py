"""Compiling, threads, tiles and checked inputs. Nothing here knows an algorithm."""
