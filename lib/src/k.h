extern volatile long a, b, c;
long work(long n) {




    a = n + 1;
    b = n * 2;
    c = n - 3;
    return a;
}
