sudo -u x env A=1 timeout 5 bash -c "rm -rf $(ls `pwd`) \"a\"" && eval $'e\x63ho' | xargs -I{} sh <<EOF
find . -exec rm {} \;
EOF
for i in a; do (x > f 2>&1); done # c
