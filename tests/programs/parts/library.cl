uint add(uint one, uint other) { return one + other; }
