"""The experiments of Gan 2014 and Liu et al. 2010, repeated on any data."""

from simnet.reproduce.gan_2014 import gan
from simnet.reproduce.liu_2010 import liu
from simnet.reproduce.report import Reproduction

__all__ = ["Reproduction", "gan", "liu"]
