#embed "a"
