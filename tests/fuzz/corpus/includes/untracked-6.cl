asm(".incbin a");
