from libc.math cimport sin

cdef double add_up(long count):
    cdef double total = 0
    cdef long i
    for i in range(count): total += sin(i * 1e-3)  # @add_up
    return total

cdef class Grid:
    def size(self):
        return 1

    def to_do(self, long count):
        return add_up(count)  # @to_do

def produce(long count):
    yield Grid().to_do(count)  # @produce

def idle():
    pass

def do_it(long count):
    return sum(produce(count))  # @do_it
