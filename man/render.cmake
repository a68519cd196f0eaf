# Renders one manual page: cmake -Dlowdown=PROGRAM -Dversion=V -Dpage=NAME.N.md -Doutput=FILE -P ...

cmake_path(GET page FILENAME name)
string(REGEX MATCH "^(.*)\\.([1-8])\\.md$" name ${name})
set(section ${CMAKE_MATCH_2})
string(TOUPPER ${CMAKE_MATCH_1} title)
# This follows SOURCE_DATE_EPOCH where that is set.
string(TIMESTAMP date "%Y-%m-%d" UTC)
execute_process(
  COMMAND ${lowdown} -s -Tman --out-no-smarty -M title=${title} -M section=${section}
          -M date=${date} -M "source=syclcache ${version}" ${page}
  OUTPUT_VARIABLE roff COMMAND_ERROR_IS_FATAL ANY)

# lowdown starts a paragraph after each heading, which has started one already. mandoc warns of it.
string(REGEX REPLACE "(\n\\.S[HS][^\n]*\n)\\.[LP]P\n" "\\1" roff "${roff}")
string(REGEX REPLACE "(\n\\.S[HS]\n[^\n]*\n)\\.[LP]P\n" "\\1" roff "${roff}")
# Its name for the fixed-width font is one that neither mandoc nor groff knows.
string(REPLACE "\\fC" "\\f(CR" roff "${roff}")
file(WRITE ${output} "${roff}")
