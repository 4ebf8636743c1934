module librnnt

go 1.19
