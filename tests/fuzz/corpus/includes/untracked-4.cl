s = u8R"(a)";
