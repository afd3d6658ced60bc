module style

go 1.21
