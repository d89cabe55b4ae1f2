; The logical definitions that a defstobj makes. Each entry is a name and its events. stobj.go replaces the symbols
; that start with $.

(scalar-recognizer
 (defun $fieldp (x) (declare (xargs :guard t :verify-guards t)) (%typep x $type)))

(scalar
 (defun $field ($st) (declare (xargs :stobjs $st :verify-guards t)) (nth $index $st))
 (defun $update ($v $st)
   (declare (xargs :stobjs $st :guard (%typep $v $type) :verify-guards t))
   (update-nth $index $v $st)))

(array-recognizer
 (defun $fieldp (x)
   (declare (xargs :guard t :verify-guards t))
   (if (atom x) (equal x nil) (and (%typep (car x) $type) ($fieldp (cdr x))))))

(fixed-size
 (defun $length ($st) (declare (xargs :stobjs $st :verify-guards t)) $size)
 (defun $resize ($i $st)
   (declare (xargs :stobjs $st :verify-guards t))
   (prog2$ (hard-error '$resize "This array is not resizable." nil) $st)))

(resizable
 (defun $length ($st) (declare (xargs :stobjs $st :verify-guards t)) (len (nth $index $st)))
 (defun $resize ($i $st)
   (declare (xargs :stobjs $st :verify-guards t))
   (update-nth $index (resize-list (nth $index $st) $i $initial) $st)))

(array
 (defun $field ($i $st)
   (declare (xargs :stobjs $st :guard (and (integerp $i) (<= 0 $i) (< $i ($length $st))) :verify-guards t))
   (nth $i (nth $index $st)))
 (defun $update ($i $v $st)
   (declare (xargs :stobjs $st :guard (and (integerp $i) (<= 0 $i) (< $i ($length $st)) (%typep $v $type))
                   :verify-guards t))
   (update-nth-array $index $i $v $st)))

(table-recognizer
 (defun $fieldp (x)
   (declare (xargs :guard t :verify-guards t))
   (cond ((atom x) t)
         ((consp (car x)) (and (%typep (cdar x) $type) ($fieldp (cdr x))))
         (t ($fieldp (cdr x))))))

(table-lookup-or-nil
 (defun $field ($k $st)
   (declare (xargs :stobjs $st :guard (%typep $k $key) :verify-guards t))
   (cdr (hons-assoc-equal $k (nth $index $st)))))

(table-lookup
 (defun $field ($k $st)
   (declare (xargs :stobjs $st :guard (%typep $k $key) :verify-guards t))
   (let ((pair (hons-assoc-equal $k (nth $index $st))))
     (if pair (cdr pair) $initial))))

(table
 (defun $update ($k $v $st)
   (declare (xargs :stobjs $st :guard (and (%typep $k $key) (%typep $v $type)) :verify-guards t))
   (update-nth $index (cons (cons $k $v) (nth $index $st)) $st))
 (defun $boundp ($k $st)
   (declare (xargs :stobjs $st :guard (%typep $k $key) :verify-guards t))
   (consp (hons-assoc-equal $k (nth $index $st))))
 (defun $get? ($k $st)
   (declare (xargs :stobjs $st :guard (%typep $k $key) :verify-guards t))
   (mv ($field $k $st) ($boundp $k $st)))
 (defun $rem ($k $st)
   (declare (xargs :stobjs $st :guard (%typep $k $key) :verify-guards t))
   (update-nth $index (hons-remove-assoc $k (nth $index $st)) $st))
 (defun $count ($st) (declare (xargs :stobjs $st :verify-guards t)) (count-keys (nth $index $st)))
 (defun $clear ($st) (declare (xargs :stobjs $st :verify-guards t)) (update-nth $index nil $st))
 (defun $init (ht-size rehash-size rehash-threshold $st)
   (declare (xargs :stobjs $st :verify-guards t)
            (type (or (integer 0 *) null) ht-size)
            (type (or (rational 1 *) null) rehash-size)
            (type (or (rational 0 1) null) rehash-threshold))
   (update-nth $index nil $st)))

(object
 (defun $stp ($st)
   (declare (xargs :guard t :verify-guards t))
   (and (true-listp $st) (= (length $st) $fields) $tests))
 (defun $create () (declare (xargs :guard t :verify-guards t)) $initials))
