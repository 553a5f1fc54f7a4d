"""A user's loss and a user's penalty: one class each, with nothing imported from the package."""

import numpy as np


class Huber:
    """Squared up to a residual of 1, and linear beyond."""

    curvature = (0.0, 1.0)

    def value(self, u, y):
        size = np.abs(u - y)
        return np.where(size <= 1, size**2 / 2, size - 0.5)

    def derivative(self, u, y):
        return np.clip(u - y, -1, 1)


class GroupLasso:
    """λ times the sum of the lengths of consecutive pairs of coefficients."""

    def __init__(self, strength):
        self.strength = strength

    def value(self, points):
        return self.strength * np.linalg.norm(points.reshape(*points.shape[:-1], -1, 2), axis=-1).sum(axis=-1)

    def prox(self, stack, step):
        groups, limit = stack.reshape(len(stack), -1, 2), step * self.strength
        lengths = np.linalg.norm(groups, axis=-1, keepdims=True)
        return (groups * (1 - limit / np.maximum(lengths, limit))).reshape(stack.shape)
